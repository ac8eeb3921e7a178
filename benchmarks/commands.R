# What `guidebuilder fit` is measured against: load mgcv, read the survey, fit the additive model, print its summary.
# It validates and excludes nothing, treats no clusters, and makes no tables.
library(mgcv)
flats <- read.csv2(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
flats$weight <- if (is.null(flats$weight)) 1 else flats$weight / mean(flats$weight)
curves <- intersect(c("area", "year", "distance", "energy", "plot"), names(flats))
terms <- c(sprintf("s(%s, bs = 'cr', k = 10)", curves), "factor(location)", grep("^flag", names(flats), value = TRUE))
model <- reformulate(terms, quote(I(rent / area)))
gamma <- mean(flats$weight^2)
print(summary(if (nrow(flats) > 10000) {
  bam(model, data = flats, weights = weight, gamma = gamma, discrete = TRUE) # what an R user takes at this size
} else {
  gam(model, data = flats, weights = weight, gamma = gamma, method = "REML")
}))
