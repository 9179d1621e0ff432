"""Reading tables with one picture in each row: text, Parquet and DataFrames."""
