import pytest

from fitdoctor._learners.usual_settings import usual_setting


@pytest.mark.parametrize(
    ("names", "value", "richer", "simpler"),
    [
        ("lr learning_rate learningRate max_lr lr_head base_lr eta optimizer__lr learning_rate_init", 3e-4, 1e-3, 1e-4),
        ("epochs n_epochs num_train_epochs max_epochs max_steps nb_epoch n_iter num_boost_round", 10, 30, 3),
        ("width hidden hidden_size hidden_dim n_hidden units num_filters channels d_model embed_dim", 64, 128, 32),
        ("module__num_units hidden_units mlp_dim base_channels lora_rank n_embd", 8, 32, 2),
        ("hidden_sizes hidden_layer_sizes hidden_dims", (64, 8), (128, 32), (32, 2)),
        ("depth layers n_layers num_hidden_layers num_blocks max_depth", 4, 8, 2),
        ("dropout p_drop drop_rate dropout_p hidden_dropout_prob drop_path_rate dropout2", 0.1, 0.0, 0.3),
        ("lrate lr_start lr_encoder", 0.01, 0.03, 0.003),
        ("finetune_epochs n_trees epoch_count", 10, 30, 3),
        ("h_dim n_nodes lstm_size fc1_size proj_dim base_ch", 64, 128, 32),
        ("layers hidden_layers layer_sizes widths", [64, 8], [128, 32], [32, 2]),
        ("layers depths", [2, 4], [4, 8], [1, 2]),
        ("dropout_hidden stochastic_depth", 0.1, 0.0, 0.3),
        ("wdecay l2_strength weight_penalty", 0.01, 0.001, 0.1),
        ("weight_decay", 1e6, 0.1, 1e7),
        ("l2", 1e6, 1e5, 1e7),
        ("input_noise jitter", 0.5, 0.25, 1.0),
        ("keep_prob", 0.7, 1.0, 0.5),
        ("weight_decay wd l2 l2_reg reg_lambda optimizer__weight_decay weightDecay", 0.01, 0.001, 0.1),
        ("weight_decay", 0, 0, 0.001),
        ("augment use_aug augmentation randaugment mixup", False, False, True),
        ("aug_strength mixup_alpha", 0.5, 0.25, 1.0),
        ("label_smoothing label_smoothing_factor smoothing", 0.1, 0.0, 0.2),
        ("batch_size bs batch per_device_train_batch_size", 64, 16, 256),
    ],
)
def test_usual_names_step_the_right_way(names, value, richer, simpler):
    for name in names.split():
        row = usual_setting(name, value)
        assert (name, row.richer(value), row.simpler(value)) == (name, richer, simpler)


@pytest.mark.parametrize(
    "name",
    [
        "input_dim",
        "out_dim",
        "in_channels",
        "num_classes",
        "n_features",
        "img_width",
        "image_size",
        "num_workers",
        "warmup_epochs",
        "log_steps",
        "eval_batch_size",
        "lr_decay",
        "lr_step_size",
        "min_lr",
        "momentum",
        "alpha",
        "vocab_size",
        "max_len",
        "num_heads",
        "seed",
        "patience",
    ],
)
def test_other_names_are_left_alone(name):
    assert usual_setting(name, 4) is None
    assert usual_setting(name, 0.5) is None


@pytest.mark.parametrize(("name", "value"), [("lr", None), ("max_steps", -1), ("step_size", 30), ("dropout", True)])
def test_a_value_that_means_something_else_is_left_alone(name, value):
    assert usual_setting(name, value) is None
