"""Decision trees and their ensembles: how they are grown, applied and saved."""
