"""What changes experience between the environment and the learner."""
