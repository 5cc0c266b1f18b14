"""The store in `.GCC/`. Its Markdown and YAML are the truth; all else is derived and lives in `.local/`."""
