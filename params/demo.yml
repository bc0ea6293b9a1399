# A synthetic corpus with its own trees and synsets. It needs nothing but the package.
# Its effects are large and its model is small, so a narrow search and short tuning suffice.
corpus: demo
tune_size: 150
test_size: 900
pop_limit: 50
tuning_pop_limit: 50
nbest_size: 30
system_rounds: 2
shared_search: true
