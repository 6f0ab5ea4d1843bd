# Prints SigClust's p-value for the matrix in each CSV file.
set.seed(1)
for (path in commandArgs(TRUE)) cat(sigclust::sigclust(as.matrix(read.csv(path)), 200)@pval, "\n")
