# Times mgcv on the survey that fit.py has written, and prints the median seconds and the fitted rents.
suppressPackageStartupMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
flats <- read.csv(arguments[1])
flats$location <- factor(flats$location)
others <- setdiff(names(flats), c("rent", "area", "year"))
model <- reformulate(c('s(area, bs = "cr", k = 10)', 's(year, bs = "cr", k = 10)', others), "rent")
peers <- list(
  gam = function() gam(model, data = flats, method = "REML"),
  bam = function() bam(model, data = flats, discrete = TRUE)
)
fit <- peers[[arguments[2]]]
fitted_model <- fit()  # the first run also loads code
seconds <- replicate(as.integer(arguments[3]), {
  start <- Sys.time()
  fit()
  as.numeric(Sys.time() - start, units = "secs")
})
cat(median(seconds), sprintf("%.8f", fitted(fitted_model)), sep = "\n")
