"""Tables as people save them: CSV, TSV, Excel and Parquet, and the numbers and times in their cells."""
