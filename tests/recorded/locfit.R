# Writes locfit.csv: exact local polynomial fits to the motorcycle data. Run it in this folder.
library(locfit)
data <- read.csv("../../data/mcycle.csv")
cases <- expand.grid(times = c(3, 15.5, 30, 50), degree = 0:3, kernel = c("epan", "tcub", "tria"))
cases$fit <- mapply(function(times, degree, kernel) {
  fit <- locfit(accel ~ lp(times, h = 9, nn = 0, deg = degree), data = data,
                        kern = as.character(kernel), ev = times)
  predict(fit, where = "fitp")
}, cases$times, cases$degree, cases$kernel)
write.csv(cases, "locfit.csv", row.names = FALSE)
