# Invents a survey and records what R's packages make of it. Run it in this folder: Rscript make_reference.R
suppressPackageStartupMessages({ library(mgcv); library(survey); library(sandwich); library(jsonlite) })
set.seed(20260501)
n <- 600
flats <- data.frame(
  area = round(pmin(pmax(rlnorm(n, 4.15, 0.35), 20), 150), 1),
  year = sample(1900:2024, n, replace = TRUE),
  storey = sample(0:5, n, replace = TRUE),
  location = sample(1:3, n, replace = TRUE, prob = c(0.5, 0.35, 0.15)),
  bath = rbinom(n, 1, 0.2),
  balcony = rbinom(n, 1, 0.55),
  landlord = sample(1:60, n, replace = TRUE, prob = 1 / (1:60)^0.7),
  weight = round(rlnorm(n, 0, 0.5), 3)
)
flats$rent <- with(flats, round(
  6 + 80 / area + ((year - 1960) / 45)^2 + 0.1 * storey + c(0, 0.6, 1.5)[location] + 0.7 * bath + 0.3 * balcony +
    rnorm(60, 0, 0.3)[landlord] + rnorm(n, 0, 0.6 + 25 / area), 2))
write.csv(flats, "flats.csv", row.names = FALSE, quote = FALSE)
flats$location <- factor(flats$location)
flats$w <- flats$weight / mean(flats$weight)
probes <- 1:40

describe <- function(fit) {
  table <- summary(fit)$p.table
  list(
    estimate = as.list(table[, 1]), std_error = as.list(table[, 2]),
    edf = as.list(setNames(summary(fit)$edf, sapply(fit$smooth, function(s) s$label))),
    adjusted_r2 = summary(fit)$r.sq,
    loo_rmse = sqrt(mean(fit$prior.weights * ((fit$y - fitted(fit)) / (1 - fit$hat))^2)),
    fitted = unname(fitted(fit)[probes])
  )
}
curves <- rent ~ s(area, bs = "cr", k = 10) + s(year, bs = "cr", k = 10) + location + bath + balcony
# A nearly straight curve has a flat likelihood, where mgcv by default stops short of the optimum.
exact <- gam.control(newton = list(conv.tol = 1e-11))
plain <- gam(curves, data = flats, method = "REML")
beyond <- transform(flats[1:4, ], area = c(12, 200, 60, 60), year = c(1950, 1950, 1850, 2040))
band <- predict(plain, flats[probes, ], type = "terms", se.fit = TRUE)

design <- svydesign(~1, weights = ~weight, data = flats)
margins <- list(
  data.frame(location = factor(1:3), Freq = n * c(0.3, 0.4, 0.3)),
  data.frame(bath = 0:1, Freq = n * c(0.65, 0.35))
)
raked <- rake(design, list(~location, ~bath), margins, control = list(maxit = 500, epsilon = 1e-12))

# The other forms, in mgcv's terms.
weighted_gam <- function(formula, data, precision = 1, ...) {
  data$total <- data$w * precision
  environment(formula) <- environment()
  gam(formula, data = data, weights = total, gamma = mean(data$w^2), method = "REML", ...)
}
by_size <- ~ s(area, bs = "cr", k = 10) + s(year, bs = "cr", k = 10)
first <- weighted_gam(update(by_size, rent ~ .), flats)
second <- lm(rent / fitted(first) ~ location + bath + balcony, data = flats, weights = w)
even <- weighted_gam(curves, flats)
scatter <- weighted_gam(update(by_size, squares ~ .), transform(flats, squares = (rent - fitted(even))^2 / (1 - even$hat)),
                        family = Gamma("log"))
flats$zone <- ordered(flats$location)
pairs <- update(curves, ~ . + s(area, by = zone, bs = "cr", k = 10) + bath:location)

straight <- rent ~ area + location + bath + balcony
errors <- function(design) unname(SE(svyglm(straight, design)))
ordinary <- lm(straight, data = flats)
selected <- function(k) attr(terms(step(lm(rent ~ area + year + storey + location + bath + balcony + I(landlord %% 2) +
                                             I(landlord %% 3 == 0), data = flats), k = k, trace = 0)), "term.labels")

reference <- list(
  percent = list(fitted = unname((fitted(first) * fitted(second))[probes]), shares = unname(coef(second)[-1] / coef(second)[1])),
  factors = unname(fitted(weighted_gam(curves, flats, family = quasipoisson))[probes]),
  variance = unname(fitted(weighted_gam(curves, flats, 1 / fitted(scatter)))[probes]),
  interactions = unname(fitted(weighted_gam(pairs, flats))[probes]),
  concurvity = unname(concurvity(plain)["worst", -1]),
  svyglm = list(flats = errors(design), clusters = errors(svydesign(~landlord, weights = ~weight, data = flats))),
  hc3 = unname(sqrt(diag(vcovHC(ordinary, "HC3")))),
  cr2 = unname(sqrt(diag(vcovCL(ordinary, flats$landlord, "HC2")))),
  aic = selected(2), bic = selected(log(n)),
  made_with = paste(R.version.string, "mgcv", packageVersion("mgcv"), "survey", packageVersion("survey")),
  plain = describe(plain),
  weighted = describe(gam(curves, data = flats, weights = w, gamma = mean(flats$w^2), method = "REML")),
  few_values = describe(gam(update(curves, ~ . + s(storey, bs = "cr", k = 6)), data = flats, method = "REML",
                            control = exact)),
  beyond = unname(c(predict(plain, beyond))),
  area_std_error = unname(band$se.fit[, "s(area)"]),
  raked = unname(weights(raked)[probes]),
  trimmed = unname(weights(trimWeights(raked, upper = 2, strict = TRUE))[probes])
)
write_json(reference, "reference.json", auto_unbox = TRUE, digits = I(10), pretty = TRUE)

# R's own column types, for the reader.
typed <- data.frame(
  rent = 9.5, area = 60, year = c(1950L, 1990L, NA), location = factor(c("sch\u00f6n", "gut", NA)),
  balcony = c(TRUE, FALSE, NA), start = as.Date(c("2024-02-29", "2026-05-01", NA)),
  change = as.POSIXct(c("2024-02-29", "2026-05-01", NA), tz = "Europe/Berlin")
)
typed$bath <- structure(c(1, 2, 9), labels = c(ja = 1, nein = 2), na_values = 9,
                        class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
saveRDS(structure(typed, class = c("tbl_df", "tbl", "data.frame")), "typed.rds")
