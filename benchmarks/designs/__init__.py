"""The data that studies and tests draw. A change here discards the studies' cached runs."""
