"""The kinds of policy, and their file."""
