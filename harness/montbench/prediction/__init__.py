"""Past the machine: its parameters, the cost model, and the platforms that SimGrid simulates."""
