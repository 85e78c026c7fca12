"""What several test modules share, beyond harness.py and oracle.py."""
