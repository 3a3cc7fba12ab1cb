"""The method of Gupta et al. 2011, in the order of the paper.

wavelet     texture (eq. 6 and 7)
partition   the grid, fuzzy c-means (`fcm`) and their hybrid, which give `regions`
features    each region's three numbers
svm         the association potential (eq. 2 and 4)
crf         the interaction potential and inference (eq. 1 and 3)
likelihood  learning its weights
marginals   each pixel's label (eq. 5)
scores      how well the result agrees with a true mask
"""
