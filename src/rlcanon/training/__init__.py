"""The agent, the collectors, the loop and the run's folder."""
