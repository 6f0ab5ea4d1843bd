# The R side of semifit's bridge: functions that Python calls with vectors and lists.
# Users' names and values arrive as objects, and none is ever parsed.

# An error comes back as its message. R's random numbers are left as they were.
guarded <- function(f) function(...) {
  saved <- globalenv()$.Random.seed
  on.exit(if (is.null(saved)) {
    suppressWarnings(rm(".Random.seed", envir = globalenv()))
  } else {
    assign(".Random.seed", saved, globalenv())
  })
  tryCatch(
    list(value = suppressMessages(suppressWarnings(f(...)))),
    error = function(e) list(error = conditionMessage(e))
  )
}

version_of <- function(package) {
  if (requireNamespace(package, quietly = TRUE)) format(utils::packageVersion(package)) else ""
}

fit_gam <- function(data, smooths, family, method, knots) {
  calls <- lapply(smooths, function(smooth) {
    symbols <- lapply(smooth$symbols, as.name)
    names(symbols) <- smooth$keywords
    as.call(c(as.name(smooth$fun), symbols, smooth$options))
  })
  terms <- c(0, if (!is.null(data$X)) quote(X), calls, quote(offset(known)))
  formula <- call("~", quote(y), Reduce(function(a, b) call("+", a, b), terms))
  home <- asNamespace("mgcv")
  # tw() looks for mgcv's functions on the search path.
  if (!"package:mgcv" %in% search()) {
    attach(mget(getNamespaceExports(home), home), name = "semifit:mgcv", warn.conflicts = FALSE)
    on.exit(detach("semifit:mgcv", character.only = TRUE))
  }
  if (is.numeric(family$arguments$link)) {
    if (family$arguments$link < 0) stop("it has no such link")
    family$arguments$link <- call("power", family$arguments$link)
  }
  fit <- mgcv::gam(
    stats::as.formula(formula, home), do.call(family$fun, family$arguments, envir = home), data,
    weights = prior, method = method, knots = if (length(knots)) knots, drop.unused.levels = FALSE
  )
  curves <- list()
  unpenalised <- list(data$X)
  X <- stats::model.matrix(fit)
  sp <- fit$sp
  for (smooth in fit$smooth) {
    columns <- smooth$first.para:smooth$last.para
    total <- balanced <- diag(0, length(columns))
    for (S in smooth$S) {
      total <- total + sp[1] * S
      balanced <- balanced + S / norm(S, "F")
      sp <- sp[-1]
    }
    axes <- eigen(balanced, symmetric = TRUE)
    flat <- axes$values <= 1e-13 * axes$values[1]
    unpenalised <- c(unpenalised, list(X[, columns, drop = FALSE] %*% axes$vectors[, flat, drop = FALSE]))
    smooth$by <- "NA"
    curves <- c(curves, list(list(
      smooth = list(smooth), penalty = total, balanced = balanced,
      coefficients = unname(fit$coefficients[columns]), edf = sum(fit$edf[columns])
    )))
  }
  # REML's value depends on the units of the unpenalised columns. Put them at mean square one.
  units <- determinant(crossprod(do.call(cbind, unpenalised)) / nrow(X))$modulus[1] / 2
  list(
    curves = curves, predictor = as.vector(fit$linear.predictors), edf = sum(fit$edf),
    criterion = unname(fit$gcv.ubre) - if (method == "REML") units else 0,
    deviance = fit$deviance, scale = fit$sig2,
    shape = if (inherits(fit$family, "extended.family")) fit$family$getTheta(TRUE) else 0
  )
}

basis <- function(smooth, data) mgcv::PredictMat(smooth, data, length(data[[1]]))

# For each column of `targets` and of `weights`, a forest grown on `rows` and evaluated on all.
hunt <- function(X, rows, targets, weights, options) {
  set.seed(options$seed, "Mersenne-Twister", "Inversion", "Rejection")
  vapply(seq_len(ncol(targets)), function(j) {
    inputs <- list(X[rows, , drop = FALSE], targets[, j], sample.weights = weights[, j])
    forest <- do.call(grf::regression_forest, c(inputs, options))
    stats::predict(forest, X, num.threads = options$num.threads)$predictions
  }, numeric(nrow(X)))
}
