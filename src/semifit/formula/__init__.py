"""R formula text and a data frame in; response, offsets, columns and smooth terms out."""
