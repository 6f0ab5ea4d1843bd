# Reading a fit from gam, bam, glm or lm. It is evaluated after bridge.R, in the same environment.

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

CLASSES <- c("lm", "aov lm", "glm lm", "negbin glm lm", "gam glm lm", "bam gam glm lm")
# The arguments that are read from the fit, and those that only steer its penalty or its solver.
ARGUMENTS <- c(
  "formula", "data", "family", "link", "subset", "weights", "offset", "na.action", "contrasts",
  "knots", "scale", "drop.intercept", "drop.unused.levels", "rho", "AR.start",
  "method", "select", "sp", "min.sp", "gamma", "H", "paraPen",
  "start", "etastart", "mustart", "init.theta", "coef", "in.out", "G", "fit", "control", "optimizer",
  "epsilon", "maxit", "trace", "tol", "singular.ok", "model", "x", "y", "qr", "projections",
  "discrete", "chunk.size", "cluster", "nthreads", "gc.level", "use.chol", "samfrac"
)

text <- function(e) paste(deparse(e, 500L, control = NULL), collapse = " ")

check_fit <- function(fit) {
  if (identical(class(fit), "gam")) stop("it is part of a gamm. Use gam, and pass its clusters as `groups=`")
  if (!paste(class(fit), collapse = " ") %in% CLASSES) {
    grouped <- inherits(fit, c("geeglm", "svyglm", "gee", "gamm", "lme", "gls", "merMod"))
    stop(
      "its class is ", class(fit)[1], ", and it must be a fit from gam, bam, glm, glm.nb, aov or lm",
      if (grouped) ". Fit its mean with one of those, and pass its clusters as `groups=`"
    )
  }
  for (name in setdiff(names(fit$call)[-1], ARGUMENTS)) {
    stop("its argument `", name, "` is not supported. Fit it without")
  }
  if (is.list(fit$formula)) stop("it must have one linear predictor")
  if (is.null(fit$model)) stop("it was fitted with model = FALSE")
  if (inherits(fit, "glm") && is.null(fit$y)) stop("it was fitted with y = FALSE")
  if (!is.null(fit$AR1.rho) && fit$AR1.rho != 0) stop("its errors are autocorrelated (rho)")
}

has_intercept <- function(fit) "(Intercept)" %in% names(fit$coefficients)

parametric_terms <- function(fit) if (is.null(fit$pterms)) stats::terms(fit) else fit$pterms

# The parametric columns on a model frame's rows, under the fit's own levels and contrasts.
own_matrix <- function(fit, frame) {
  for (name in intersect(names(fit$contrasts), names(frame))) {
    fitted <- fit$model[[name]]
    if (is.logical(fitted)) next
    values <- factor(frame[[name]], levels(as.factor(fitted)), exclude = NULL)
    unseen <- as.character(frame[[name]])[is.na(values) & !is.na(frame[[name]])]
    if (length(unseen)) stop("`", name, "` has the new level ", unseen[1])
    frame[[name]] <- values
  }
  X <- stats::model.matrix(stats::delete.response(parametric_terms(fit)), frame, fit$contrasts)
  term <- attr(X, "assign")
  list(columns = unname(X[, term > 0, drop = FALSE]), names = colnames(X)[term > 0], term = term[term > 0])
}

# Whether the formula, under R's default contrasts, gives the fit's columns.
default_coding <- function(fit) {
  terms <- parametric_terms(fit)
  usual <- vapply(names(fit$contrasts), function(name) {
    used <- fit$contrasts[[name]]
    default <- if (is.ordered(fit$model[[name]])) "contr.poly" else "contr.treatment"
    if (!is.matrix(used)) return(identical(used, default))
    isTRUE(all.equal(unname(used), unname(get(default, asNamespace("stats"))(nrow(used)))))
  }, NA)
  all(usual) && !is.unsorted(attr(terms, "order")) && has_intercept(fit) == attr(terms, "intercept")
}

# A family's power link is named with its exponent rounded.
link_of <- function(family) {
  if (startsWith(family$link, "mu^")) sprintf("mu^%.15g", log2(family$linkfun(2))) else family$link
}

describe_fit <- function(fit) {
  check_fit(fit)
  formula <- stats::formula(fit)
  frame <- fit$model
  known <- as.list(attr(stats::terms(frame), "variables"))[-1]
  column <- function(e) names(frame)[match(text(e), vapply(known, text, ""))]
  parametric <- parametric_terms(fit)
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
    count <- if (is.null(by)) 1 else nlevels(by) - is.ordered(by)
    curves <- length(fit$smooth) - length(remaining) + seq_len(count)
    remaining <- remaining[-seq_len(count)]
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
      fun = text(call[[1]]), keywords = keywords[is_variable], options = options, curves = curves,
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
    dropped = as.integer(fit$na.action), intercept = has_intercept(fit),
    matrix = if (!default_coding(fit)) own_matrix(fit, frame),
    gaps = gaps_of(fit),
    text = Filter(function(name) is.character(frame[[name]]), vapply(Filter(is.name, variables), column, "")),
    solved = !inherits(fit, "gam") && !isFALSE(fit$converged),
    mentions = lapply(stats::setNames(known, names(frame)[seq_along(known)]), vectors_in, fit),
    terms = lapply(labels, function(l) vapply(variables[attr(parametric, "factors")[, l] > 0], column, "")),
    offsets = names(frame)[attr(stats::terms(frame), "offset")],
    smooths = smooths,
    family = kind, link = link_of(family), variance = family$varfun,
    dispersed = isTRUE(fit$scale.estimated),
    estimated = isTRUE(family$n.theta > 0) || inherits(fit, "negbin"),
    shape = switch(kind, "Negative Binomial" = 1 / (family$variance(1) - 1), Tweedie = log2(family$variance(2)))
  )
}

# The linear predictor and the mean on some of the fitted rows.
fitted_on <- function(fit, rows) {
  predictor <- if (inherits(fit, "glm")) fit$linear.predictors[rows] else fit$fitted.values[rows]
  # bam stores those of rounded covariates if it is discrete, and else leaves out `offset =`.
  if (inherits(fit, "bam")) {
    frame <- fit$model[rows, , drop = FALSE]
    X <- cbind(if (has_intercept(fit)) rep(1, length(rows)), own_matrix(fit, frame)$columns)
    X <- do.call(cbind, c(list(X), lapply(fit$smooth, mgcv::PredictMat, frame)))
    predictor <- X %*% fit$coefficients + if (is.null(known <- stats::model.offset(frame))) 0 else known
  }
  predictor <- as.numeric(predictor)
  list(predictor, stats::family(fit)$linkinv(predictor))
}

# One smooth term at these arguments, each on the curve of that fitted row's level.
curve_at <- function(fit, curves, arguments, rows) {
  for (name in names(Filter(is.factor, arguments))) {
    arguments[[name]] <- factor(arguments[[name]], levels(as.factor(fit$model[[name]])))
  }
  total <- numeric(length(rows))
  for (smooth in fit$smooth[curves]) {
    on <- if (is.null(smooth$by.level)) seq_along(rows) else which(fit$model[[smooth$by]][rows] == smooth$by.level)
    smooth$by <- "NA"
    coefficients <- fit$coefficients[smooth$first.para:smooth$last.para]
    if (length(on)) total[on] <- basis(smooth, lapply(arguments, `[`, on)) %*% coefficients
  }
  total
}

# What a name in the formula stood for, as far as that can still be found.
found <- function(name, fit) {
  home <- environment(stats::terms(fit$model))
  given <- fit$call[["data"]]
  data <- if (is.list(fit[["data"]])) fit[["data"]] else if (is.name(given)) get0(as.character(given), home)
  if (is.list(data) && name %in% names(data)) return(data[[name]])
  if (!is.null(given) && name %in% names(fit$model)) fit$model[[name]] else get0(name, home)
}

# Each variable's missing values in the rows that were dropped, if all its rows can be found.
gaps_of <- function(fit) lapply(stats::setNames(nm = needs(fit, TRUE)), function(name) {
  value <- found(name, fit)
  whole <- is.atomic(value) && length(value) == nrow(fit$model) + length(fit$na.action)
  if (whole) sum(is.na(value[as.integer(fit$na.action)])) else 0
})

# The names in an expression that are, or may have been, vectors of data.
vectors_in <- function(e, fit) Filter(function(name) {
  value <- found(name, fit)
  is.null(value) || is.function(value) || (is.atomic(value) && is.null(dim(value)) && length(value) > 1)
}, all.vars(e))

# The model frame's variables at these positions, as expressions that remember their training.
expressions <- function(fit, which) {
  terms <- stats::terms(fit$model)
  as.list(attr(terms, if (is.null(attr(terms, "predvars"))) "variables" else "predvars"))[-1][which]
}

# Those variables as matrices, with one value of `name` moved far away if `place` gives its share.
probe <- function(fit, which, name, place) {
  chosen <- expressions(fit, which)
  needed <- unique(unlist(lapply(chosen, all.vars)))
  data <- Filter(Negate(is.null), lapply(stats::setNames(nm = needed), found, fit))
  rank <- xtfrm(as.factor(data[[name]]))
  if (!length(rank)) stop("not found")
  if (length(place)) {
    row <- which(!is.na(rank))[ceiling(place * sum(!is.na(rank)))]
    far <- if (2 * rank[row] > max(rank, na.rm = TRUE) + 1) which.min(rank) else which.max(rank)
    data[[name]][row] <- data[[name]][far]
  }
  lapply(chosen, function(e) {
    value <- plain(list(eval(e, data, environment(stats::terms(fit$model)))))[[1]]
    matrix(as.numeric(value), NROW(value))
  })
}

# Each of the model frame's variables that these data determine, on their rows.
evaluated <- function(fit, data) {
  all <- expressions(fit, TRUE)
  names(all) <- names(fit$model)[seq_along(all)]
  values <- lapply(all, function(e) {
    others <- lapply(setdiff(all.vars(e), names(data)), found, fit)
    if (length(others) == length(all.vars(e)) || any(vapply(others, NROW, 1) >= nrow(fit$model))) return()
    tryCatch(eval(e, data, environment(stats::terms(fit$model))), error = function(e) NULL)
  })
  plain(Filter(function(v) NROW(v) == length(data[[1]]), values))
}

new_frame <- function(fit, data, with_matrix) {
  terms <- stats::delete.response(stats::terms(fit$model))
  frame <- stats::model.frame(terms, data, na.action = stats::na.pass)
  list(columns = plain(frame), matrix = if (with_matrix) own_matrix(fit, frame)$columns)
}

needs <- function(fit, with_response) {
  as.character(unique(unlist(lapply(expressions(fit, if (with_response) TRUE else -1), all.vars))))
}
