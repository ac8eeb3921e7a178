# Refits this archive's model with mgcv, and prints the largest difference from the archived fit.
# Run it in the unpacked archive:  Rscript reproduce.R
# It reads sample.csv and writes no file. Its exit status is 1 if a difference exceeds the tolerance.
#
# It takes the flats and their weights as given, and does not recompute standard errors or spans.
{% if selected %}
# The effects are those that the study's selection kept. The selection itself is not repeated.
{% endif %}
{% if form != "table" %}
# It checks the model, and not how the printed tables follow from it.
{% endif %}

suppressPackageStartupMessages(library(mgcv))
tolerance <- 0.1  # cents per square metre
other_starts <- 20

# ---- The sample. Features are taken by position, as their names can be any text.

given <- read.csv("sample.csv", colClasses = "character", check.names = FALSE, na.strings = character(),
                  encoding = "UTF-8")
flats <- data.frame(rent = as.numeric(given[[".rent_per_m2"]]), w = as.numeric(given[[".weight"]]))
flats$w <- flats$w / mean(flats$w)
{% for line in variables %}
{{ line }}
{% endfor %}
stopifnot(!anyNA(flats))
{% if interactions %}

# ---- Interactions. Each repeats a feature's effect for the flats that meet a condition.
{% if own_curves %}

# Those flats may cover only part of a curve. It then gets knots and a centre from their distinct values.
own_curve <- function(x, applies, k) {
  basis <- smoothCon(s(x, bs = "cr", k = k), data.frame(x = unique(x[applies])), absorb.cons = TRUE)[[1]]
  structure(PredictMat(basis, data.frame(x = x)) * applies, penalty = basis$S)
}
{% endif %}

{% for line in interactions %}
{{ line }}
{% endfor %}
{% endif %}

# ---- The model.

start <- 0  # gam's own first guess at the smoothing; any other number seeds a random guess around it

# Smoothing is chosen by REML. `gamma` makes it count the effective sample size, sum(w)^2 / sum(w^2).
refit <- function(terms, response, precision = 1, sp = NULL) {
  data <- flats
  data$response <- as.vector(response)
  data$total <- as.vector(data$w * precision / mean(precision))
{% if own_curves %}
  penalties <- Filter(length, lapply(data[all.vars(terms)], attr, "penalty"))
{% endif %}
  setup <- gam(update(terms, response ~ .), data = data, weights = total, method = "REML", sp = sp,
{% if own_curves %}
               paraPen = if (length(penalties)) penalties,
{% endif %}
               fit = FALSE)
  guess <- NULL
  if (start > 0 && length(setup$sp)) {
    set.seed(start)
    usual <- initial.sp(setup$X * sqrt(data$total), setup$S, setup$off)
    guess <- list(sp = usual * exp(rnorm(length(usual), sd = 4)), scale = var(data$response))
  }
  gam(G = setup, gamma = mean(data$w^2), method = "REML", in.out = guess,
      control = gam.control(newton = list(conv.tol = 1e-9)))
}
{% if variance or form == "factors" %}

# A log link, with variance in proportion to mean^power, by iteratively reweighted least squares.
# The first passes also choose the smoothing; later ones shorten their steps if they swing to and fro.
# gam(family = {{ 'Gamma("log")' if variance else "quasipoisson" }}) chooses it outside the passes, and comes close.
refit_log <- function(terms, response, power) {
  level <- rep(log(weighted.mean(response, flats$w)), nrow(flats))
  sp <- NULL
  stride <- 1
  last <- 0
  for (pass in 1:500) {
    fit <- refit(terms, level + response / exp(level) - 1, exp(level)^(2 - power), sp)
    step <- fitted(fit) - level
    if (max(abs(step)) < 1e-6) return(fit)
    if (pass == 26 && length(fit$sp)) sp <- fit$sp
    if (pass >= 26 && sum(step * last) < 0) stride <- 0.7 * stride
    level <- level + stride * step / max(abs(step), 1)
    last <- step
  }
  stop("The fit on the log scale did not converge.")
}
{% endif %}

{% if form == "percent" %}
# Two stages: the base rent, and then the ratio of the rent to it.
base_terms <- {{ base }}
other_terms <- {{ others }}
refit_all <- function() {
  base <- refit(base_terms, flats$rent)
  ratio <- refit(other_terms, flats$rent / fitted(base))
  list(models = list(base, ratio), rents = fitted(base) * fitted(ratio))
}
{% else %}
{% if form == "table" %}
# The table method takes only its tests from this regression.
{% endif %}
terms <- {{ everything }}
{% if variance %}
base_terms <- {{ base }}
{% endif %}
refit_all <- function() {
{% if form == "factors" %}
  model <- refit_log(terms, flats$rent, power = 1)
  list(models = list(model), rents = exp(fitted(model)))
{% else %}
  model <- refit(terms, flats$rent)
{% if variance %}
  # The scatter depends on the base table's features. The model is refitted once, weighted by its inverse.
  scatter <- refit_log(base_terms, (flats$rent - fitted(model))^2 / (1 - model$hat), power = 2)
  model <- refit(terms, flats$rent, precision = exp(-fitted(scatter)))
{% endif %}
  list(models = list(model), rents = fitted(model))
{% endif %}
}
{% endif %}

# REML can have several local optima, and the start decides which one is found. So others are tried before giving up.
cents_off <- function(result) 100 * max(abs(result$rents - as.numeric(given[[".model"]])))
refitted <- first <- refit_all()
while (cents_off(refitted) > tolerance && start < other_starts) {
  start <- start + 1
  cat(sprintf("No agreement so far. Trying start %d of %d.\n", start, other_starts))
  attempt <- try(refit_all(), silent = TRUE)  # a far start need not converge
  if (is.list(attempt) && cents_off(attempt) <= tolerance) refitted <- attempt
}
for (model in refitted$models) print(summary(model))
{% if form == "table" %}

# ---- The table. A cell's value is the weighted {{ centre }} of its rents, and is printed from {{ fewest }} flats on.

cell <- paste(
  {{ cells }}
)
{% if centre == "median" %}
# Midway between the two middle rents, where the weight divides exactly between them.
centre <- function(rent, w) {
  share <- cumsum(w[order(rent)]) / sum(w)
  mean(sort(rent)[c(which(share >= 0.5 - 1e-9)[1], which(share >= 0.5 + 1e-9)[1])])
}
{% else %}
centre <- weighted.mean
{% endif %}
value <- sapply(split(flats, cell), function(own) if (nrow(own) >= {{ fewest }}) centre(own$rent, own$w) else NA)[cell]
printed <- as.numeric(given[[".printed"]])
{% endif %}

# ---- The comparison.

cents <- c(fit = cents_off(refitted))
cat(sprintf("\nmgcv %s, %d flats\n", packageVersion("mgcv"), nrow(flats)))
if (cents_off(first) > cents["fit"]) {
  cat(sprintf("From its own start, gam ends at another optimum, up to %.2f cents per square metre away.\n",
              cents_off(first)))
{% if not variance and form not in ("percent", "factors") %}
  cat(sprintf("REML is %.3f there, and %.3f from start %d. Lower is better.\n",
              first$models[[1]]$gcv.ubre, refitted$models[[1]]$gcv.ubre, start))
{% endif %}
}
cat(sprintf("Largest difference from the archived fit: %.6f cents per square metre\n", cents["fit"]))
{% if form == "table" %}
same_cells <- all(is.na(value) == is.na(printed))
cents["table"] <- if (same_cells) max(100 * abs(value - printed) - 0.5, 0, na.rm = TRUE) else Inf
cat(sprintf("Largest difference from the printed table, beyond rounding: %.6f cents\n", cents["table"]))
{% endif %}
agrees <- isTRUE(all(cents <= tolerance))
cat(if (agrees) "AGREES" else "DIFFERS", sprintf("(the tolerance is %g cents)\n", tolerance))
if (!agrees && !interactive()) quit(status = 1)
