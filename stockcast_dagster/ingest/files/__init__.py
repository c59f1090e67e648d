"""Reading a price file into bars. `reader.read_prices` is the way in."""
