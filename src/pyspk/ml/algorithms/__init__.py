"""The learners and measures, over blocks of arrays. They know no parameters or stages, so `mllib` shares them."""
