"""What `import rlcanon` offers, and all that the command line calls."""
