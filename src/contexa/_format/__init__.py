"""Records and documents to and from the Markdown and YAML that all Contexa ports share."""
