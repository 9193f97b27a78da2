from .phases import Lesson as Lesson, Phase as Phase
