from benchmarks.deblurring.classical import blurred_and_var, levin
from benchmarks.deblurring.networks import (
    fast,
    fast_open,
    large_photograph,
    paper,
    photographs,
    speed,
)
from benchmarks.tables import main

main([blurred_and_var, paper, fast, fast_open, levin, photographs, speed, large_photograph])
