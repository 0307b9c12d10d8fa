"""A whole run: joins the project, the transforms, the engine and the output."""
