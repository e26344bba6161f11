"""What a script printed, without the noise that differs between runs and releases."""
