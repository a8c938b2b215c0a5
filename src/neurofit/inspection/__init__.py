"""What a fitted model has learned: importance, effects and the course of training."""
