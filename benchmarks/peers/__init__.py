"""Other packages' methods: R scripts, their runners and their recorded results."""
