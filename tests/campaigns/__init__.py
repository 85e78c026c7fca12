"""Long searches for wrong answers. Each runs alone with `python3 -m`, and the suite runs a sample of it."""
