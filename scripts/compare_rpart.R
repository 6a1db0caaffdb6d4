# Grows rpart's full tree on table.csv, whose target is y, and writes what compare_rpart.py reads.
# The argument is the cost of missing the second class.
library(rpart)

rows <- read.csv("table.csv", na.strings = "", stringsAsFactors = TRUE)
miss <- as.numeric(commandArgs(trailingOnly = TRUE))
parms <- if (is.factor(rows$y)) list(loss = matrix(c(0, miss, 1, 0), 2))
fit <- rpart(y ~ ., rows, parms = parms, cp = -1, xval = 0, minsplit = 20, minbucket = 7)

write <- function(name, ...) write.csv(data.frame(...), paste0(name, ".csv"), row.names = FALSE)
write("rows", leaf = fit$where, prediction = predict(fit, rows, type = "vector"))
write("importances", column = names(fit$variable.importance), importance = fit$variable.importance)
write("pruning", fit$cptable)
