# The R side of semifit's bridge: a list of functions, each called with vectors and lists.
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

# A model frame's variables, with text as factors and dates as numbers.
plain <- function(frame) lapply(frame, function(v) {
  if (is.character(v)) v <- factor(v)
  if (is.factor(v) || is.logical(v)) v else if (is.matrix(v)) matrix(as.numeric(v), nrow(v)) else as.numeric(v)
})

BASES <- c(tprs.smooth = "tp", cr.smooth = "cr", cyclic.smooth = "cc", pspline.smooth = "ps", random.effect = "re")

# The knots of each of a margin's variables.
knots_of <- function(margin) {
  knots <- if (is.null(margin$Xu)) cbind(c(margin$xp, margin$knots)) else sweep(margin$Xu, 2, margin$shift, "+")
  lapply(seq_along(margin$term), function(j) if (length(knots)) as.numeric(knots[, j]))
}

describe_fit <- function(fit) {
  if (!inherits(fit, "lm") || inherits(fit, c("mlm", "rlm")) || is.null(fit$model) || is.list(fit$formula)) {
    stop("it must be a fit with one linear predictor from gam, bam, glm or lm, with its model frame")
  }
  if (!is.null(fit$AR1.rho) && fit$AR1.rho != 0) stop("its errors are autocorrelated (rho)")
  if (inherits(fit, "glm") && is.null(fit$y)) stop("it was fitted with y = FALSE")
  if (any(vapply(fit$contrasts, function(m) is.matrix(m) && ncol(m) < nrow(m) - 1, NA))) {
    stop("a factor has fewer contrasts than its levels allow")
  }
  text <- function(e) paste(deparse(e, 500L, control = NULL), collapse = " ")
  formula <- stats::formula(fit)
  frame <- fit$model
  known <- as.list(attr(stats::terms(frame), "variables"))[-1]
  column <- function(e) names(frame)[match(text(e), vapply(known, text, ""))]
  parametric <- if (is.null(fit$pterms)) stats::terms(fit) else fit$pterms
  variables <- as.list(attr(parametric, "variables"))[-1]
  labels <- attr(parametric, "term.labels")
  all <- stats::terms(formula, specials = c("s", "te", "ti", "t2"), data = frame)
  calls <- as.list(attr(all, "variables"))[1 + sort(unlist(attr(all, "specials")))]
  # A call's arguments may have changed their values since the fit, so those come from the fit.
  smooths <- list()
  remaining <- fit$smooth
  for (call in calls) {
    arguments <- as.list(call)[-1]
    keywords <- if (is.null(names(arguments))) rep("", length(arguments)) else names(arguments)
    is_variable <- keywords %in% c("", "by")
    smooth <- remaining[[1]]
    by <- if (!is.null(smooth$by.level)) frame[[smooth$by]]
    remaining <- remaining[-seq_len(if (is.null(by)) 1 else nlevels(by) - is.ordered(by))]
    margins <- if (is.null(smooth$margin)) list(smooth) else smooth$margin
    options <- lapply(arguments[!is_variable], text)
    fitted <- list(
      k = sapply(margins, `[[`, "bs.dim"),
      m = lapply(margins, function(m) if (all(m$p.order %in% c(0, NA))) NA else m$p.order),
      fx = if (is.null(smooth$margin)) smooth$fixed else smooth$fx,
      bs = BASES[vapply(margins, function(m) class(m)[1], "")]
    )
    if (anyNA(fitted$bs)) fitted$bs <- NULL
    computed <- names(Filter(function(e) length(all.vars(e)), arguments[!is_variable]))
    for (name in intersect(computed, names(fitted))) options[[name]] <- text(fitted[[name]])
    smooths <- c(smooths, list(list(
      fun = text(call[[1]]), keywords = keywords[is_variable], options = options,
      variables = vapply(arguments[is_variable], column, ""),
      knots = if (!is.null(fit$call$knots)) do.call(c, lapply(margins, knots_of))
    )))
  }
  family <- stats::family(fit)
  kind <- sub("[(].*", "", family$family)
  list(
    title = text(formula), columns = plain(frame), response = names(frame)[1],
    y = as.numeric(if (inherits(fit, "glm")) fit$y else frame[[1]]),
    weights = if (inherits(fit, "glm")) fit$prior.weights else fit$weights,
    dropped = as.integer(fit$na.action), intercept = attr(parametric, "intercept") == 1,
    terms = lapply(labels, function(l) vapply(variables[attr(parametric, "factors")[, l] > 0], column, "")),
    offsets = names(frame)[attr(stats::terms(frame), "offset")],
    smooths = smooths,
    family = kind, link = family$link, variance = family$varfun,
    estimated = isTRUE(family$n.theta > 0) || inherits(fit, "negbin"),
    shape = switch(kind, "Negative Binomial" = 1 / (family$variance(1) - 1), Tweedie = log2(family$variance(2)))
  )
}

new_frame <- function(fit, data) {
  terms <- stats::delete.response(stats::terms(fit$model))
  plain(stats::model.frame(terms, data, na.action = stats::na.pass))
}

needs <- function(fit) all.vars(stats::delete.response(stats::terms(fit$model)))

lapply(mget(c("version_of", "fit_gam", "basis", "hunt", "describe_fit", "new_frame", "needs")), guarded)
