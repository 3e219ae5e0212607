"""What the stages of trees and their ensembles share."""
