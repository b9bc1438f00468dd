"""Finding every taught object in a scene."""
