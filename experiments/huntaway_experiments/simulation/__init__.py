"""The loop, with ground truth playing the person."""
