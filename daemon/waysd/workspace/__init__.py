"""The ways, settings and indexes in force for each project, kept warm and up to date."""
