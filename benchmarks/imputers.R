# Rscript imputers.R PEER IN.csv OUT.csv: fills the gaps of a standardised numeric table.
arguments <- commandArgs(trailingOnly = TRUE)
x <- as.matrix(read.csv(arguments[2]))
set.seed(0)

by_missmda <- function(x) {
  rank <- missMDA::estim_ncpPCA(x, ncp.max = min(10, ncol(x) - 2))$ncp
  if (rank == 0) return(ifelse(is.na(x), rep(colMeans(x, na.rm = TRUE), each = nrow(x)), x))
  missMDA::imputePCA(x, ncp = rank)$completeObs
}

# The penalty is chosen on a tenth of the observed cells, along a path with warm starts.
by_softimpute <- function(x) {
  soft <- function(table, lambda, warm = NULL) {
    softImpute::softImpute(table, min(dim(x), 51) - 1, lambda, type = "svd", maxit = 300, warm.start = warm)
  }
  held <- sample(which(!is.na(x)), sum(!is.na(x)) %/% 10)
  visible <- replace(x, held, NA)
  lambdas <- softImpute::lambda0(visible) / 1.5^(1:16)
  fit <- NULL
  errors <- c()
  for (lambda in lambdas) {
    fit <- soft(visible, lambda, fit)
    errors <- c(errors, mean((softImpute::complete(visible, fit)[held] - x[held])^2))
  }
  fit <- NULL
  for (lambda in lambdas[seq_len(which.min(errors))]) fit <- soft(x, lambda, fit)
  softImpute::complete(x, fit)
}

filled <- switch(arguments[1], missMDA = by_missmda(x), softImpute = by_softimpute(x))
write.csv(filled, arguments[3], row.names = FALSE)
