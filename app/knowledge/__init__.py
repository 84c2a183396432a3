"""An operator's own FAQ, leaflets and words: read as they are, and again when they change."""
