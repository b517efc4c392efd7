"""Read what the user wants: arguments, requirements files, projects, lock files and overrides."""
