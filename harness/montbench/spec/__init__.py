"""What the user asks for: the TOML file, checked."""
