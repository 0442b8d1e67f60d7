"""What does a program call? `gridsearch_core` exports all of it."""
