"""Where environments live and scripts run: this machine, or containers."""
