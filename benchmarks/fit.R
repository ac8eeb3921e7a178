# Times mgcv on the survey that fit.py has written to a folder, and writes the figures there.
# Usage: Rscript fit.R FOLDER gam|bam wall|cpu SECONDS SPLINE...; without arguments it names mgcv's version and the BLAS.
suppressPackageStartupMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) {
  cat("mgcv ", format(packageVersion("mgcv")), " on R ", format(getRversion()), " with ", sessionInfo()$BLAS, sep = "")
  quit()
}
setwd(arguments[1])
columns <- readLines("columns.txt")
values <- readBin("flats.bin", "double", file.size("flats.bin") / 8)
flats <- setNames(as.data.frame(matrix(values, ncol = length(columns))), columns)
rm(values)
flats$location <- factor(flats$location)
flats$weight <- flats$weight / mean(flats$weight)
inflation <- mean(flats$weight^2)  # makes REML count the effective sample size
splines <- arguments[-(1:4)]
linear <- setdiff(columns, c("rent", "weight", "location", splines))
model <- reformulate(c(sprintf('s(%s, bs = "cr", k = 10)', splines), "location", linear), "rent")
fit <- switch(arguments[2],
  gam = function() gam(model, data = flats, weights = weight, gamma = inflation, method = "REML"),
  bam = function() bam(model, data = flats, weights = weight, gamma = inflation, discrete = TRUE)
)
clock <- switch(arguments[3], wall = function() as.numeric(Sys.time()), cpu = function() sum(proc.time()[1:2]))

megabytes <- function(cells) sum(cells * c(56, 8)) / 1e6
before <- megabytes(gc(reset = TRUE)[, "used"])
fitted_model <- fit()  # the first run also loads code
peak <- megabytes(gc()[, "max used"]) - before
seconds <- c()
while (sum(seconds) < as.numeric(arguments[4]) * if (length(seconds) < 3) 4 else 1) {
  start <- clock()
  fit()
  seconds <- c(seconds, clock() - start)
}
writeBin(c(peak, seconds), "costs.bin")
writeBin(as.numeric(fitted(fitted_model)), "rents.bin")
writeBin(as.numeric(sqrt(diag(vcov(fitted_model)))[linear]), "errors.bin")
