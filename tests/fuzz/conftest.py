import sys
from pathlib import Path

# As for compare.py, which is run as a script.
sys.path.insert(0, str(Path(__file__).parent))
