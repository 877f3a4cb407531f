"""Deep training: fine-tuning a whole network in the background, in a process or a Job of its own."""
