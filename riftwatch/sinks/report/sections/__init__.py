"""What each part of the page shows. The words are in the template of the same name."""
