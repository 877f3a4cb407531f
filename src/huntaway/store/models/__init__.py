"""Teachers, releases and deep trainings."""
