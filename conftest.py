pytest_plugins = ["bugrepro.pytest_plugin"]
