from benchmarks.analysis.generalized import generalized_lasso
from benchmarks.analysis.restoration import denoising, large_photograph, primal_dual
from benchmarks.analysis.transport import graphs, grids
from benchmarks.tables import main

main([denoising, primal_dual, large_photograph, generalized_lasso, graphs, grids])
