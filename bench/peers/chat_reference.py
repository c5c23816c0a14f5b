"""Usage: chat_reference.py MODEL_FOLDER

Prints tests/examples/chat_reference.json: a conversation as transformers holds it, greedily and in
f32.
"""

import json
import sys

import torch
import transformers

QUESTIONS = ["What is gravity?", "Und was wiegt 1 Liter Öl?"]
TOKENS = 64


def main(folder: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    messages = []
    for question in QUESTIONS:
        messages.append({"role": "user", "content": question})
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        ids = model.generate(**prompt, do_sample=False, max_new_tokens=TOKENS)[0]
        reply = tokenizer.decode(ids[prompt["input_ids"].shape[1] :], skip_special_tokens=True)
        messages.append({"role": "assistant", "content": reply})
    print(json.dumps({"tokens": TOKENS, "messages": messages}, ensure_ascii=False, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
