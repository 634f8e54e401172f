# Writes the simulated patients in this folder and survival's answers for them: Rscript make.R
# Last run with R 4.2.2 and survival 3.5-3.
suppressMessages(library(survival))
set.seed(1)
save_table <- function(table, name) {
  write.table(table, paste0(name, ".tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
}

# Times and risks are rounded, so that both have many ties, and some times are zero.
n <- 150
study <- sample(c("a", "b", "c"), n, TRUE)
risk <- round(rnorm(n) + (study == "a"), 1)
death <- rexp(n, exp(0.7 * risk + (study == "b")) / 20)
last_seen <- runif(n, 0, 50)
patients <- data.frame(study, risk, time = floor(pmin(death, last_seen)), event = +(death < last_seen))
save_table(patients, "patients")

patients <- transform(patients, high = risk > 0.25, one = 1)
answers <- lapply(c("one", "study"), function(by) {
  patients$block <- patients[[by]]
  patients$scaled <- risk / sigma(if (by == "one") lm(risk ~ 1) else lm(risk ~ study))
  index <- concordance(Surv(time, event) ~ risk + strata(block), patients, reverse = TRUE)
  ratio <- function(formula) summary(coxph(formula, patients, ties = "breslow"))$conf.int[-2]
  test <- survdiff(Surv(time, event) ~ high + strata(block), patients)
  each <- ratio(Surv(time, event) ~ scaled + strata(block))
  group <- ratio(Surv(time, event) ~ high + strata(block))
  data.frame(by, c_index = index$concordance, c_error = sqrt(index$var), each = t(each),
             group = t(group), log_rank_p = pchisq(test$chisq, 1, lower.tail = FALSE))
})
save_table(do.call(rbind, answers), "answers")

curves <- survfit(Surv(time, event) ~ high, patients)
save_table(with(curves, data.frame(
  group = rep(c("low", "high"), strata), time, survival = surv, low = lower, high = upper,
  at_risk = n.risk, events = n.event, median = rep(summary(curves)$table[, "median"], strata)
)), "curves")

fixed <- coxph(Surv(time, event) ~ risk, patients, ties = "breslow", init = 1, iter.max = 0)
null <- coxph(Surv(time, event) ~ strata(study), patients, ties = "breslow")
save_table(data.frame(
  survival = c(summary(survfit(fixed, patients), times = 12)$surv), residual = residuals(null)
), "each")
