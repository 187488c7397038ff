# Rscript pooling.R IN.csv OUT.csv ROWS M: runs mice, with its defaults, on each sample of ROWS rows in IN.csv.
# It prints the median of the seconds that one sample took.
arguments <- commandArgs(trailingOnly = TRUE)
given <- read.csv(arguments[1])
samples <- split(given, (seq_len(nrow(given)) - 1) %/% as.integer(arguments[3]))
invisible(loadNamespace("mice"))
set.seed(0)

seconds <- c()
drawn <- lapply(samples, function(rows) {
  start <- Sys.time()
  long <- mice::complete(mice::mice(rows, m = as.integer(arguments[4]), printFlag = FALSE), "long")
  seconds <<- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
  long[names(rows)]
})
write.csv(do.call(rbind, drawn), arguments[2], row.names = FALSE)
cat(median(seconds))
