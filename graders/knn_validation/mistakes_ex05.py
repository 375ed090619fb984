from heldout import alternative, mistake


def sample(X_pop, y_pop, size, seed):
    rows = np.random.default_rng(seed).integers(0, len(X_pop), size=size)
    return X_pop[rows], y_pop[rows]


def split(X, y, seed):
    return train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)


def curve(parts, k_values, model=None):
    X_fit, X_val, y_fit, y_val = parts
    return [(model or make_knn)(k).fit(X_fit, y_fit).score(X_val, y_val) for k in k_values]


@mistake(of="accuracy_curves")
def has_a_row_per_k(X_pop, y_pop, sample_size, k_values, seeds):
    """Your numbers are right, but the array is transposed. Each seed should have a row."""
    splits = [split(*sample(X_pop, y_pop, sample_size, seed), seed) for seed in seeds]
    return np.array([curve(parts, k_values) for parts in splits]).T


@mistake(of="accuracy_curves")
def does_not_stratify(X_pop, y_pop, sample_size, k_values, seeds):
    """Your split is not stratified, so its two parts have different shares of each class."""
    curves = []
    for seed in seeds:
        X, y = sample(X_pop, y_pop, sample_size, seed)
        curves.append(curve(train_test_split(X, y, test_size=0.2, random_state=seed), k_values))
    return np.array(curves)


@mistake(of="accuracy_curves")
def splits_with_a_fixed_seed(X_pop, y_pop, sample_size, k_values, seeds):
    """You split every sample with `random_state=1`. Each split takes the seed of its sample."""
    splits = [split(*sample(X_pop, y_pop, sample_size, seed), 1) for seed in seeds]
    return np.array([curve(parts, k_values) for parts in splits])


@mistake(of="accuracy_curves")
def counts_the_seeds(X_pop, y_pop, sample_size, k_values, seeds):
    """You used 0, 1, 2 and so on as the seeds, not the values in `seeds`."""
    splits = [split(*sample(X_pop, y_pop, sample_size, seed), seed) for seed in range(len(seeds))]
    return np.array([curve(parts, k_values) for parts in splits])


@mistake(of="accuracy_curves")
def gives_training_accuracies(X_pop, y_pop, sample_size, k_values, seeds):
    """These are training accuracies. Score each model on the sample's validation part."""
    splits = [split(*sample(X_pop, y_pop, sample_size, seed), seed) for seed in seeds]
    return np.array([curve((X, X, y, y), k_values) for X, _, y, _ in splits])


@mistake(of="accuracy_curves")
def scales_before_splitting(X_pop, y_pop, sample_size, k_values, seeds):
    """You scaled each sample before splitting it, so its validation rows leak into the model."""
    curves = []
    for seed in seeds:
        X, y = sample(X_pop, y_pop, sample_size, seed)
        parts = split(StandardScaler().fit_transform(X), y, seed)
        curves.append(curve(parts, k_values, KNeighborsClassifier))
    return np.array(curves)


@alternative(of="accuracy_curves")
def into_a_frame(X_pop, y_pop, sample_size, k_values, seeds):
    table = pd.DataFrame(index=seeds, columns=k_values, dtype=float)
    for seed in seeds:
        table.loc[seed] = curve(split(*sample(X_pop, y_pop, sample_size, seed), seed), k_values)
    return table


@alternative(of="accuracy_curves")
def by_splitting_positions(X_pop, y_pop, sample_size, k_values, seeds):
    curves = []
    for seed in seeds:
        rows = np.random.default_rng(seed).choice(len(y_pop), sample_size)
        fit, val = train_test_split(rows, test_size=0.2, stratify=y_pop[rows], random_state=seed)
        curves.append(curve((X_pop[fit], X_pop[val], y_pop[fit], y_pop[val]), k_values))
    return curves


@mistake(of="ex05_choice")
def expects_perfection():
    """Look again at the three sources of error in section 5. Can data remove all of them?"""
    return "a"


@mistake(of="ex05_choice")
def expects_more_noise():
    """A larger sample has more noisy points, but is their share any larger?"""
    return "b"


@mistake(of="ex05_choice")
def expects_no_change():
    """Is k all that matters? Think of how many validation rows each accuracy is a mean of."""
    return "d"


@alternative(of="ex05_choice")
def ex05_in_capitals():
    return "C"


@alternative(of="ex05_choice")
def ex05_with_spaces():
    return " c "
